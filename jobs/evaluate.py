"""spark-submit [SPARK OPTIONS] jobs/evaluate.py INPUT -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
