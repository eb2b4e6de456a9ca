"""Campaigns as files: tables, reports and bundles."""
