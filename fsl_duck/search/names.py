"""The names of the searches, apart from their code so that `--help` imports nothing heavy."""

ALGORITHMS = ("sfs-forward", "sfs-backward", "ga", "ss", "pgss")
METHODS = ("pgss", "ss", "sfs-forward")
