"""Each watcher is a pure function from a snapshot and the time to the actions that it proposes."""
