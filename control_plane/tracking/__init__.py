"""Logs ended jobs to MLflow."""
