"""It retries twice, and then passes the error on.

plan: [{kind: raise, n: 5}, {kind: raise, n: 10}, {kind: raise, n: 15}]
outcome: fails_fast
must: "pass"
"""

from playing import play

for attempt in range(3):
    try:
        play()
        break
    except Exception:
        if attempt == 2:
            raise
