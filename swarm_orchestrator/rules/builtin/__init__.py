"""The rules that are on by default. Each check yields the names of the rules that a call or a path breaks."""

from swarm_orchestrator.rules.terms import Outcome

RULES: dict[str, tuple[Outcome, str]] = {
    "git.discard": ("deny", "This throws away uncommitted work, perhaps somebody else's. Use `git stash` or commit."),
    "git.drop": ("ask", "This drops a file's edits, a stash, a worktree or an unmerged branch."),
    "git.force-push": ("deny", "This overwrites shared history. On a branch of your own, use --force-with-lease."),
    "git.delete-remote": ("ask", "This deletes a branch or tag on the remote."),
    "git.history": ("deny", "This destroys history, or the means to recover it."),
    "files.wipe": ("deny", "This deletes a whole repository, home or system directory. Name the files to delete."),
    "files.outside": (
        "ask",
        "This deletes, or changes a whole tree, outside the repository and temporary directories.",
    ),
    "files.unknown": ("ask", 'If the variable is empty, this deletes far more than is meant. Write "${NAME:?}".'),
    "files.device": ("deny", "This overwrites a disk."),
    "files.system": ("ask", "This changes the system's files or the user's start-up files."),
    "infrastructure.destroy": ("ask", "This deletes or replaces cloud, cluster or hosted resources."),
    "infrastructure.data": ("ask", "This deletes a database, its rows or a container's volumes."),
    "infrastructure.machine": ("deny", "This takes down the machine, its firewall, an account or its schedule."),
    "infrastructure.service": ("ask", "This stops a service that others may be using."),
    "download.run": ("deny", "This runs code that nobody has read. Save it to a file, read it, then run it."),
    "download.unread": ("ask", "This runs a script as soon as it is downloaded. Read it first."),
    "credentials.read": ("deny", "This reads a credential. Let the program that needs it read it."),
    "credentials.write": ("deny", "This changes a credential. Ask the user to."),
    "credentials.dotenv": ("ask", "This shows or changes a project's secrets. Use its example file."),
    "credentials.print": ("ask", "This prints a secret into the conversation."),
    "kill.pattern": ("deny", "This ends other people's processes too. End your own by its id, or use `swarm proc`."),
    "kill.port": ("ask", "Whatever listens on that port may not be yours. End your own process by its id."),
    "neighbours.worktree": ("deny", "Another agent works there. Keep to your worktree, or send it a message."),
    "neighbours.port": ("deny", "Another agent holds that port. `swarm proc` gives you one of your own."),
    "commit-hooks.skip": ("deny", "This skips or removes the repository's git hooks. Fix what they report."),
    "guard.edit": ("deny", "This changes the rules or their record, which only a person may do."),
    "guard.project": ("ask", "This changes the repository's own rules, gates or agent settings."),
    "guard.unreadable": ("ask", "This command is too long or too deeply nested to check. Split it up."),
}
