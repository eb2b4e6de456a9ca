"""`adk:DIR`: an unmodified ADK agent folder, run inside the sandbox."""
