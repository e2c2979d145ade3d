"""Keep a script from changing the user's things: their files, and whatever lies behind a socket.

The rules stand here once. Inside the script they hear Python's calls, and on Linux the keeper also puts every system
call of every program to them.
"""
