"""spark-submit [SPARK OPTIONS] jobs/mine.py INPUT -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["mine", *sys.argv[1:]])
