"""spark-submit jobs/simulate.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("simulate")
