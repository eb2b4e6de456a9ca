"""Questions that are not published yet. Nothing here is stored."""
