"""The command-line interface: argument parsing, messages, exit codes, and each command."""
