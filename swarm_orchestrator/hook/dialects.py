"""What each agent CLI sends to a hook, and how it wants to be answered."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from swarm_orchestrator.hook.parent import is_surely_interactive
from swarm_orchestrator.rules.shell.touches import Touch, Verb
from swarm_orchestrator.rules.terms import Action

KINDS = {
    "SessionStart": "agent.started",
    "UserPromptSubmit": "agent.prompted",
    "BeforeAgent": "agent.prompted",
    "PreToolUse": "tool.asked",
    "BeforeTool": "tool.asked",
    "PostToolUse": "tool.done",
    "PostToolUseFailure": "tool.done",
    "AfterTool": "tool.done",
    "Notification": "agent.waiting",
    "PermissionRequest": "agent.waiting",
    "Stop": "agent.stopped",
    "AfterAgent": "agent.stopped",
    "PreCompress": "agent.compacted",
    "SessionEnd": "agent.ended",
}
WAITS = ("permission_prompt", "elicitation_dialog", "ToolPermission")
SHELL_TOOLS = ("Bash", "Monitor", "PowerShell", "run_shell_command", "exec_command", "shell", "shell_command")
WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
READING_TOOLS = ("Read", "Grep", "read_file", "read_many_files", "grep_search", "search_file_content", "view_image")
PATH_FIELDS = ("file_path", "notebook_path", "absolute_path", "path", "dir_path", "paths", "include")
PATCH_HEADINGS: dict[str, Verb] = {
    "Add File": "write",
    "Update File": "write",
    "Move to": "write",
    "Delete File": "delete",
}


class Signal:
    """One call of the hook."""

    def __init__(self, program: str, fields: Mapping[str, Any]) -> None:
        self.program, self.fields = program, fields
        self.session, self.tool = self.text("session_id") or "unknown", self.text("tool_name")
        given = fields.get("tool_input")
        self.input: Mapping[str, Any] = given if isinstance(given, dict) else {}
        self.directory = os.path.realpath(self.text("cwd") or ".")

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return _clean(value) if isinstance(value, str) else ""

    @property
    def kind(self) -> str | None:
        """The event to record. None for one that says nothing."""
        name = self.text("hook_event_name")
        if name == "Notification" and self.text("notification_type") not in WAITS:
            return None
        # Gemini sends this before every call to its model, whether or not it then compresses anything.
        if name == "PreCompress" and self.text("trigger") != "manual":
            return None
        return "agent.compacted" if (name, self.text("source")) == ("SessionStart", "compact") else KINDS.get(name)

    @property
    def can_prompt(self) -> bool:
        """The CLI can put a question to its user. Codex takes `ask` for a mistake, and runs the tool."""
        return self.program == "claude" or (self.program == "gemini" and is_surely_interactive())

    @property
    def is_a_subagent(self) -> bool:
        return bool(self.text("agent_id"))

    @property
    def is_where_it_lives(self) -> bool:
        """For a tool, Codex gives the directory of that one call."""
        return self.program != "codex" or not self.tool

    @property
    def tool_directory(self) -> str:
        own = self.input.get("dir_path") if self.tool in SHELL_TOOLS else None
        return os.path.realpath(self._path(own)) if isinstance(own, str) else self.directory

    @property
    def has_failed(self) -> bool:
        response = self.fields.get("tool_response")
        if isinstance(response, dict):
            exit_line = str(response.get("llmContent", "")).rpartition("\nExit Code: ")
            return bool(response.get("error") or response.get("isError") or (exit_line[1] and exit_line[2][:1] != "0"))
        return self.text("hook_event_name") == "PostToolUseFailure"

    def action(self) -> Action:
        command = self.input.get("command", self.input.get("cmd"))
        if isinstance(command, list):
            import shlex

            command = shlex.join(map(str, command))
        if self.tool == "apply_patch":
            return Action(self.tool, None, self._in_patch(str(command or self.input.get("input", ""))))
        if self.tool in SHELL_TOOLS and isinstance(command, str):
            is_a_patch = "apply_patch" in command and "*** Begin Patch" in command
            return Action(self.tool, _clean(command), self._in_patch(command) if is_a_patch else ())
        if self.tool not in (*WRITING_TOOLS, *READING_TOOLS):
            return Action(self.tool)
        values = [self.input.get(name) for name in PATH_FIELDS]
        paths = [path for value in values for path in (value if isinstance(value, list) else [value]) if path]
        verb: Verb = "write" if self.tool in WRITING_TOOLS else "read"
        return Action(self.tool, None, [Touch(verb, self._path(str(path)), verb == "read") for path in paths])

    def _in_patch(self, patch: str) -> list[Touch]:
        lines = (line.strip()[4:].partition(": ") for line in patch.split("\n") if line.lstrip().startswith("*** "))
        return [Touch(PATCH_HEADINGS[name], self._path(path)) for name, _, path in lines if name in PATCH_HEADINGS]

    def _path(self, given: str) -> str:
        return os.path.normpath(os.path.join(self.directory, os.path.expanduser(_clean(given))))  # noqa: PTH111, PTH118

    def telling(self, notes: Sequence[str]) -> dict[str, Any]:
        return self._specific(additionalContext="\n\n".join(notes)) if notes else {}

    def refusing(self, reason: str) -> dict[str, Any]:
        """A tool call, a prompt or a stop."""
        if self.kind == "tool.asked" and self.program != "gemini":
            return self._specific(permissionDecision="deny", permissionDecisionReason=reason)
        return {"decision": "deny" if self.kind == "tool.asked" else "block", "reason": reason}

    def passing(self, question: str | None, rewritten: str | None, notes: Sequence[str]) -> dict[str, Any]:
        """Nothing here grants a permission: the CLI's own settings still decide."""
        if self.program == "gemini":
            asking = {"decision": "ask", "reason": question, "systemMessage": question} if question else {}
            return asking | (self._specific(tool_input={"command": rewritten}) if rewritten else {})
        fields: dict[str, Any] = {"additionalContext": "\n\n".join(notes)} if notes else {}
        if question:
            fields |= {"permissionDecision": "ask", "permissionDecisionReason": question}
        if rewritten:
            fields["updatedInput"] = {**self.input, "command": rewritten}
            # Codex takes a new input only beside this word.
            fields |= {"permissionDecision": "allow"} if self.program == "codex" else {}
        return self._specific(**fields) if fields else {}

    def deciding(self, refusal: str | None) -> dict[str, Any]:
        """In place of the user, at a prompt that Claude Code is showing."""
        return self._specific(decision={"behavior": "deny", "message": refusal} if refusal else {"behavior": "allow"})

    def _specific(self, **fields: Any) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.text("hook_event_name"), **fields}}


def _clean(text: str) -> str:
    """JSON can hold what neither a path nor SQLite can."""
    return text.replace("\0", "").encode(errors="replace").decode()
