from types import SimpleNamespace

import pytest

from polarspark import InputError
from polarspark.options.divides import CampsOptions, LabelFiles
from polarspark.tasks.harness.dial import check_dial, note_idle_softening


@pytest.mark.parametrize(("moved", "count"), [(0.0001, 1), (0.03, 0)])
def test_softening_that_changed_next_to_nothing_names_the_dial(moved, count):
    run = SimpleNamespace(findings=[])
    note_idle_softening(run, "PrCP", moved)
    assert sum("--strategy bridge" in finding for finding in run.findings) == count


@pytest.mark.parametrize(("outside", "cure"), [("genres", "items="), ("labels", "item_labels=")])
def test_a_definition_without_its_input_is_refused_before_the_work(outside, cure):
    with pytest.raises(InputError, match=cure):
        check_dial(LabelFiles(outside=outside), has_genres=False)


@pytest.mark.parametrize("blocs", [0, 9, "many", 2.5])
def test_the_number_of_blocs_is_auto_or_up_to_eight(blocs):
    assert CampsOptions.checked({"blocs": "3"}).blocs == 3
    with pytest.raises(InputError, match="from 1 to 8"):
        CampsOptions.checked({"blocs": blocs})
