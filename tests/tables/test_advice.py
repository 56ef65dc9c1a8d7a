"""Every piece of advice works when it is typed as the message shows it."""

import ast
import pickle
import re
import shlex

import pytest

from boostlab.tables import OptionNeeded, read_table


def error_of(data, **options):
    with pytest.raises(OptionNeeded) as caught:
        read_table(data, **options)
    return caught.value


def commands(error):
    """The options in each --read of the message, after the shell has had them."""
    for quoted in re.findall(r"""--read ((?:"[^"]*"|'[^']*')+)""", error.worded("command")):
        call = ast.parse(f"read({shlex.split(quoted)[0]})", mode="eval").body
        yield {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("x;y\n1.234;2\n", {}),
        ("x,y\n01/02/2024,1\n", {}),
        ("x,y\n24/01/05 06:30,1\n24/01/28 07:00,2\n", {}),
        ("x,y\n1,1\nlost,2\n3,3\nn.d.,4\n5,5\n", {}),
        ("x,y\n1,1\nlost,2\n3,3\nn.d.,4\n5,5\n", {"na_values": ["lost"]}),
        ("x,y\n1,1\nlost,2\n3,3\nn.d.,4\n5,5\n", {"skip_lines": [3]}),
        ("x,y\n1,1\n$HOME's `id`,2\n3,3\n", {}),
        ("x,y\n1,1\n" + "long " * 30 + ",2\n3,3\n", {}),
        ('t,x\na,1\n"b\nc",lost\nd,2\n', {}),
        ("a,b\n1,2,3\n4,5,6\n", {}),
        ("a,b,c\n1,2\n4,5\n", {}),
        ("a,b,c\n1,2,3\n4,5\n6,7\n8,9,1\n", {}),
        ("a b\n1 2\n3 4 Provisional\n5 6\n7 8 Provisional\n9 1\n", {}),
        ("a,b,c\n1,2,3\n4,5\n6,7,8,9\n8,9,1\n", {}),
        ('t,x\na,1\n"b,2\n"c",3\n"d,4\ne,5\n', {}),
        ("s,x\na,1\nb,2\nTotal,3\nSource: our lab\n", {}),
        ("x,2019,2020\na,1.5,2.5\nb,3.5,1.5\n", {}),
        ("x,y\n1,2\n", {"header": 7}),
        ("x,y\n1,2\n", {"names": ["a"]}),
        ("x;y\n1.5;1\n2.5;2\n3;3\n", {"decimal": ","}),
        ("x,y\n01/13/2024,1\n01/01/2024,2\n", {"dayfirst": True}),
        ("x\0,\0y\0\n\x001\0,\x002\0", {}),
        ("\0x\0,\0y\0\n\x001\0,\x002", {}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_choice_reads_the_file(text, given):
    error = error_of(text.encode(), **given)
    typed = list(commands(error))
    assert typed == [given | dict(choice.options) for choice in error.choices]
    assert typed
    for options in typed:
        assert len(read_table(text.encode(), **options))


def test_a_total_above_a_footer_goes_or_stays_as_advised():
    data = b"s,x\na,1\nb,2\nTotal,3\nSource: our lab\n"
    assert [len(read_table(data, **options)) for options in commands(error_of(data))] == [2, 3]


def test_the_message_names_the_place_to_type():
    error = error_of(b"x:y\n01/02/2024:1\n", name="a.csv", sep=":")
    assert str(error).startswith("a.csv: Column 'x' has '01/02/2024' on line 2")
    assert "Pass the argument dayfirst=True for 2024-02-01, or dayfirst=False for 2024-01-02." in str(error)
    assert "In the Reading options box, set dayfirst=True for" in error.worded("box")
    assert "In the New rows box" in error.worded("box", box="New rows")
    assert "--read \"sep=':', dayfirst=True\" for" in error.worded("command")
    assert "read_options=dict(sep=':', dayfirst=True) for" in error.worded("read_options")
    assert pickle.loads(pickle.dumps(error)).worded("command") == error.worded("command")
