"""spark-submit [SPARK OPTIONS] jobs/basis.py INPUT --min-support SHARE -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["basis", *sys.argv[1:]])
