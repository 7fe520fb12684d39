import subprocess
import sys

from benchmarks.harness import hardware

NAMES = ["commands", "strict", "recommending", "comparing", "holdout", "itemsets", "peers", "scaling", "long_tables"]
NAMES += ["streaming", "reading", "counting", "features", "interfaces", "memory", "spark", "released", "forecast"]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    print(hardware(), flush=True)
    sys.exit(max(subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) for name in sys.argv[1:] or NAMES))
