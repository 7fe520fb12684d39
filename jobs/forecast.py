"""spark-submit [SPARK OPTIONS] jobs/forecast.py INPUT -o PATH [OPTIONS]"""

import sys

from sparkrules.cli import main

if __name__ == "__main__":
    main(["forecast", *sys.argv[1:]])
