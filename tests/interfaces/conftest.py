import pytest


@pytest.fixture
def card(real_cupy):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this torch has no CUDA")
    return "cuda"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def place(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("card")
