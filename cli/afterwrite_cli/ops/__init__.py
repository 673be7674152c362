"""The work behind the commands that watch and repair a stack, such as status and verify."""
