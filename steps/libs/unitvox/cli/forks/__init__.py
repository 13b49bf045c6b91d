"""Starting a run's commands as forks of one Python, which has done their imports.

A run starts some 500 commands, and each would spend up to a second on imports. A fork is still a
process of its own, with the arguments, environment, directory, open files and process group of the
client that stands in for it. Any command that the server cannot take runs as a new Python.
"""
