import pytest
import soundfile
from scenes import RATE, bursts


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """Three speakers' folders of sound that comes and goes as speech does."""
    folder = tmp_path_factory.mktemp("speech")
    for speaker in range(3):
        (folder / f"speaker{speaker}").mkdir()
        soundfile.write(folder / f"speaker{speaker}" / "take.wav", bursts(2, seed=speaker), RATE)
    return folder


@pytest.fixture(scope="module", autouse=True)
def small_validation():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("soundbearing.training.papers.classifier.VALIDATION_FRAMES", 48)
        yield
