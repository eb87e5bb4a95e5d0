"""Swarm's entries in the settings of Claude Code, Codex and Gemini CLI."""
