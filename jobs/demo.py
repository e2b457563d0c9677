"""spark-submit jobs/demo.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("demo")
