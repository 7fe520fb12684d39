"""Which file system a result's path or URI means."""

import os
import sys
from pathlib import Path

from sparkrules.errors import InputError
from sparkrules.results.storage.addresses import is_uri, locate
from sparkrules.results.storage.place import Location, Place
lazy from sparkrules.spark.hadoop import hadoop_place, in_cluster_mode, on_default_file_system


def place_of(location: Location | Place) -> Location | Place:
    """Where to read. A driver in the cluster may have been sent the result, so its own disk is tried first."""
    return _reached(location if os.path.exists(str(location)) else _qualified(location))


def target_of(location: Location | Place) -> Location | Place:
    """Where to write. That is never a disk that is thrown away when the job ends."""
    target = _qualified(location)
    on_this_disk = str(target).startswith("file:") and _driver_is_temporary()
    if on_this_disk and not (is_uri(str(location)) and _is_on_a_volume(Path(str(locate(target))))):
        raise InputError(
            f"In cluster deploy mode, {location} is on the driver's own disk, which is thrown away with the job. "
            "Give the URI of shared storage, or the file: URI of a mounted volume."
        )
    return _reached(target)


def _qualified(location: Location | Place) -> Location | Place:
    if isinstance(location, Place) or is_uri(str(location)) or not _driver_is_temporary():
        return location
    return on_default_file_system(str(location))


def _reached(location: Location | Place) -> Location | Place:
    """A URI is reached through the running Spark session if that has a client for it, and otherwise through Arrow."""
    text = str(location)
    if "pyspark" in sys.modules and is_uri(text) and not text.startswith("file:"):
        return hadoop_place(text) or location
    return location


def _driver_is_temporary() -> bool:
    if "PYSPARK_GATEWAY_SECRET" not in os.environ:  # spark-submit sets it, for reaching the JVM that it started.
        return False
    return in_cluster_mode()


def _is_on_a_volume(path: Path) -> bool:
    """YARN gives a container its working folder on one of the node's disks, and deletes that too."""
    mounted = any(map(os.path.ismount, (path, *path.parents[:-1])))
    return mounted and (Path.cwd() == Path("/") or not path.is_relative_to(Path.cwd()))
