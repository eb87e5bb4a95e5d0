"""Terminals that outlive whoever started them, held by a tmux server of Swarm's own."""
