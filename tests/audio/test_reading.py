import contextlib
import io
import struct
import warnings

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from soundbearing import InputError, InputWarning
from soundbearing.audio.folders import audio_files
from soundbearing.audio.reading import open_audio
from soundbearing.audio.samples import as_samples

pytestmark = pytest.mark.filterwarnings("error")
INTEGERS = np.random.default_rng(0).integers(-9000, 9000, (20_000, 3), dtype=np.int16)
SAMPLES = INTEGERS / 32768


def encoded(format, subtype="PCM_16", *, closed=True, samples=SAMPLES, endian=None):
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", 16_000, samples.shape[1], subtype, endian, format) as file:
        file.write(samples)
        unclosed = buffer.getvalue()
    return buffer.getvalue() if closed else unclosed


def saved(folder, content, name="a.wav"):
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        ("WAV", "PCM_16"),
        ("WAV", "FLOAT"),
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_32"),
        ("W64", "DOUBLE"),
        ("FLAC", "PCM_24"),
        ("AIFF", "PCM_16"),
        ("CAF", "PCM_24"),
    ],
)
def test_lossless_formats_give_their_samples(tmp_path, format, subtype):
    recording = open_audio(saved(tmp_path, encoded(format, subtype)))
    assert (recording.sample_rate, recording.channels, recording.frames) == (16_000, 3, 20_000)
    assert [len(block) for block in recording.blocks(8000)] == [8000, 8000, 4000]
    assert recording.read().dtype == np.float32
    assert_array_equal(recording.read(), SAMPLES)


def test_ogg_keeps_its_channels_apart(tmp_path):
    samples = open_audio(saved(tmp_path, encoded("OGG", "VORBIS"), "a.ogg")).read()
    assert (np.corrcoef(samples.T, SAMPLES.T).diagonal(3) > 0.8).all()


@pytest.mark.parametrize(
    ("format", "subtype", "endian"),
    [
        ("WAV", "PCM_16", None),
        ("WAVEX", "PCM_24", None),
        ("RF64", "FLOAT", None),
        ("AIFF", "PCM_24", None),
        ("AIFF", "PCM_16", "LITTLE"),
        ("CAF", "PCM_16", None),
        ("CAF", "FLOAT", "LITTLE"),
    ],
)
def test_a_killed_recorder_loses_nothing(tmp_path, format, subtype, endian):
    with pytest.warns(InputWarning, match="unfinished header"):
        recording = open_audio(saved(tmp_path, encoded(format, subtype, closed=False, endian=endian)))
    assert_array_equal(recording.read(), SAMPLES)


@pytest.mark.parametrize("stated", [0, 6000, 2**31])
def test_a_wrong_length_in_a_wav_header_is_not_believed(tmp_path, stated):
    content = bytearray(encoded("WAV"))
    content[4:8], content[40:44] = struct.pack("<I", stated + 36), struct.pack("<I", stated)
    with pytest.warns(InputWarning, match=r"1\.25 s"):
        assert_array_equal(open_audio(saved(tmp_path, content)).read(), SAMPLES)


def test_a_wav_written_to_a_pipe_is_whole(tmp_path):
    content = bytearray(encoded("WAV"))
    content[4:8] = content[40:44] = b"\xff" * 4
    assert_array_equal(open_audio(saved(tmp_path, content)).read(), SAMPLES)


def test_a_flac_of_unstated_length_is_counted(tmp_path):
    content = bytearray(encoded("FLAC"))
    content[22:26] = bytes(4)
    recording = open_audio(saved(tmp_path, content, "a.flac"))
    assert recording.frames == 20_000
    assert_array_equal(recording.read(), SAMPLES)


@pytest.mark.parametrize("name", [b"LIST", b"iXML", b"id3 ", b"_PMX"])
def test_metadata_after_the_samples_is_not_audio(tmp_path, name):
    content = encoded("WAV") + name + struct.pack("<I", 4000) + b"x" * 4000
    assert_array_equal(open_audio(saved(tmp_path, content)).read(), SAMPLES)


@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF", "CAF", "FLAC"])
def test_a_truncated_file_gives_its_start(tmp_path, format):
    content = encoded(format)
    with pytest.warns(InputWarning, match="cut short"):
        samples = open_audio(saved(tmp_path, content[: len(content) // 2 + 1])).read()
    assert 8000 < len(samples) < 10_001
    assert_array_equal(samples, SAMPLES[: len(samples)])


def test_a_flac_goes_on_after_damage_with_time_kept(tmp_path):
    samples = np.tile(SAMPLES, (4, 1))
    content = bytearray(encoded("FLAC", samples=samples))
    content[100_000:100_512] = bytes(512)
    with pytest.warns(InputWarning, match="damaged"):
        read = open_audio(saved(tmp_path, content, "a.flac")).read()
    lost = (read != samples).any(axis=1)
    assert 0 < lost.sum() <= 16_384
    assert not read[lost].any()


def test_nan_becomes_silence_with_one_warning(tmp_path):
    damaged = SAMPLES.copy()
    damaged[[5, 15_000], [0, 2]] = np.nan, np.inf
    with pytest.warns(InputWarning, match="2 NaN") as caught:
        samples = np.concatenate(
            list(open_audio(saved(tmp_path, encoded("WAV", "FLOAT", samples=damaged))).blocks(999))
        )
    assert len(caught) == 1
    assert_array_equal(samples, np.where(np.isfinite(damaged), SAMPLES, 0))
    with pytest.raises(InputError, match="no usable samples"):
        open_audio(np.full((100, 2), np.nan), 16_000).read()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "0 bytes"),
        (b"plain text, not sound", "as audio"),
        (encoded("WAV")[:44], "no samples"),
        (encoded("WAV")[:20], "as audio"),
    ],
    ids=["empty", "text", "header", "half-header"],
)
def test_a_file_without_audio_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        open_audio(saved(tmp_path, content))


def test_paths_and_rates_are_checked(tmp_path):
    for audio, rate, message in [
        (tmp_path / "absent.wav", None, r"absent\.wav"),
        (tmp_path, None, "folder"),
        (saved(tmp_path, encoded("WAV")), 48_000, "16000 Hz, not 48000"),
        (SAMPLES, None, "sample_rate="),
        (SAMPLES, 16, "in hertz"),
        (SAMPLES, 1e9, "768000"),
        (SAMPLES.T, 16_000, "transpose"),
        (SAMPLES * 1j, 16_000, "real numbers"),
        (INTEGERS.astype(np.int64), 16_000, "int16"),
        (SAMPLES[None], 16_000, "shape"),
        (SAMPLES[:0], 16_000, "empty"),
    ]:
        with pytest.raises(InputError, match=message):
            open_audio(audio, rate)


@pytest.mark.parametrize(
    "block", [np.int16([[-32768, 16384]]), np.int32([[-(2**31), 2**30]]), np.uint8([[0, 192]]), [[-1.0, 0.5]]]
)
def test_integers_are_scaled_to_full_scale_one(block):
    assert_array_equal(as_samples(block), np.float32([[-1, 0.5]]))


def test_mono_files_form_one_recording_in_the_order_given(tmp_path):
    paths = [saved(tmp_path, encoded("WAV", samples=SAMPLES[:, [mic]]), f"{mic}.wav") for mic in range(3)]
    assert_array_equal(open_audio(paths[::-1]).read(), SAMPLES[:, ::-1])
    short = saved(tmp_path, encoded("FLAC", samples=SAMPLES[:9000, 1:2]), "short.flac")
    with pytest.warns(InputWarning, match="differ in length"):
        assert_allclose(np.concatenate(list(open_audio([paths[0], short]).blocks(4000))), SAMPLES[:9000, :2])
    soundfile.write(tmp_path / "fast.wav", SAMPLES[:, 0], 48_000)
    for other, message in [
        (paths[0], "twice"),
        (tmp_path / "fast.wav", "one clock"),
        (saved(tmp_path, encoded("WAV")), "mono"),
    ]:
        with pytest.raises(InputError, match=message):
            open_audio([paths[0], other])


def test_a_folder_lists_audio_and_no_hidden_files(tmp_path):
    for name in ["b.WAV", "a/c.flac", "._b.WAV", ".Trash/d.wav", "labels.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert audio_files(tmp_path) == [tmp_path / "a/c.flac", tmp_path / "b.WAV"]


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "AIFF", "CAF", "FLAC"])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    edits=st.lists(st.tuples(st.integers(0, 110), st.sampled_from([0, 1, 127, 255])), max_size=3),
    kept=st.floats(0, 2),
)
def test_broken_audio_gives_finite_samples_or_an_input_error(tmp_path_factory, format, edits, kept):
    content = bytearray(encoded(format, samples=SAMPLES[:5000]))
    for place, value in edits:
        content[place] = value
    with contextlib.suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        samples = open_audio(
            saved(tmp_path_factory.getbasetemp(), content[: int(kept * len(content))])
        ).read()
        assert np.isfinite(samples).all()
        assert samples.size < 200_000
