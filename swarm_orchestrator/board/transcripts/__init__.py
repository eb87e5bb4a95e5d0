"""The model calls in the transcripts that Claude Code, Codex and Gemini CLI keep."""
