"""From the text of a shell command to the programs that it would run and the paths that they would touch."""
