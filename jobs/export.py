"""spark-submit jobs/export.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("export")
