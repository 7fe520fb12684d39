"""spark-submit [SPARK OPTIONS] jobs/itemsets.py INPUT --min-support SHARE -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["itemsets", *sys.argv[1:]])
