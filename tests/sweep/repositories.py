import subprocess


def git(folder, *words):
    settings = "user.name=a", "user.email=a@example.com", "commit.gpgsign=false", "protocol.file.allow=always"
    options = [word for setting in settings for word in ("-c", setting)]
    done = subprocess.run(["git", *options, *map(str, words)], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "work")
    return git(folder, "rev-parse", "HEAD")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
