"""Proposes better instructions for the built-in agent, and tests them on questions that the proposer never saw."""
