"""`run --on HOST`: the same run on another machine, over one SSH connection.

Here, `session` has `install.sh` install this version there, and sends it an `order`. There, `host` starts `worker`,
which measures and outlives the connection. `host` relays its log and its files, and `returned` checks and stores them.
"""
