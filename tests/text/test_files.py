import pytest

from jobdri_tasks.text.files import MAX_FILE_BYTES, read_text

TEXTS = [
    "",
    "네",
    "안녕",
    "A=1",
    "개발자 모집",
    "APP_NAME=잡드리\r\n",
    "# 설정\r\nOPENAI_API_KEY=sk-a_B9+/=\r\nPORT=8000\r\n",
    "똠방각하 ㈜누리 ①②③ ※■□●○ ㅋㅋㅋㅋ",
    "KEY=!@#$%^&*()_+{}|:<>?~~~~;;;;\n",
    "## 지원 동기\r\n저는 Node.js로 응답 시간을 3.5초 줄였습니다.\r\n" * 200,
    "A=1\n" * 3000 + "# 끝",
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp949")],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, mark, encoding):
    (path := tmp_path / "letter.txt").write_bytes((mark + text).encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"PK\x03\x04\x14\0\0\0",
        b"\xff\xd8\xff\xe0\0\x10JFIF",
        bytes(range(256)),
        b"\xff\xff\x80\x80",
    ],
)
def test_a_binary_file_is_refused(tmp_path, data):
    (path := tmp_path / "letter.hwp").write_bytes(data)
    with pytest.raises(ValueError, match=r"letter\.hwp is not a text file"):
        read_text(path)


def test_an_oversized_file_is_refused(tmp_path):
    (path := tmp_path / "letter.txt").write_bytes(b"a" * (MAX_FILE_BYTES + 1))
    with pytest.raises(ValueError, match="larger than"):
        read_text(path)
