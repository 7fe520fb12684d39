"""spark-submit [SPARK OPTIONS] jobs/score.py RESULT INPUT -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["score", *sys.argv[1:]])
