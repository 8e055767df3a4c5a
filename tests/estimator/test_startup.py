import gc

import pytest
from knowstfm.startup import collection_paused


@pytest.mark.parametrize("enabled", [False, True])
def test_the_collector_is_left_as_it_was_found_even_after_a_failed_import(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(ImportError), collection_paused():
            assert not gc.isenabled()
            raise ImportError
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
