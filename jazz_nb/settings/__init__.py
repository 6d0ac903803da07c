"""The settings: their one definition, how a value is read, and which of them a stranger's file may set."""
