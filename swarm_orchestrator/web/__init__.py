"""`swarm ui`: pages and a JSON API over the operations. It keeps no state of its own."""
