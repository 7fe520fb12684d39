"""spark-submit [SPARK OPTIONS] jobs/recommend.py RESULT INPUT -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["recommend", *sys.argv[1:]])
