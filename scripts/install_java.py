"""Put conda-forge's OpenJDK in a folder, for `make test` on a machine that has no Java.

Usage: python scripts/install_java.py FOLDER. It needs py-rattler, a conda client, and no root.
"""

import asyncio
import sys

import rattler

JAVA = "openjdk 17.*"  # the one version that Spark 3.5 and 4 both support


async def install(folder: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [JAVA], virtual_packages=machine)
    await rattler.install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
