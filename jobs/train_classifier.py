"""spark-submit jobs/train_classifier.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("train-classifier")
