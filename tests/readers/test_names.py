import pytest

LOG = "user,question,correct,{}\na@X.org,q1,1,{}\na@X.org,q2,1,{}\n"


@pytest.mark.parametrize(
    ("header", "cells", "name"),
    [
        ("Surname,First name", "Lee,Ann", "Ann Lee"),
        ("Name,Vorname", "Lee,Ann", "Ann Lee"),
        ("Apellido(s),Nombre", "Lee,Ann", "Ann Lee"),
        ("Last name,First name", ",Ann", "Ann"),
        ("Full name,First name", "Ann Lee,Ann", "Ann Lee"),
        ("Name,Parent name", "Ann Lee,Pat Lee", "Ann Lee"),
        ("Quiz name", "Sums", None),
    ],
)
def test_names_are_found_by_one_rule_in_logs_matrices_and_reports(read, header, cells, name):
    for content in (
        LOG.format(header, cells, cells),
        f"{header},user,Q1,Q2\n{cells},a@X.org,1,0",
        f"{header},Email address,Q. 1 /1.00,Q. 2 /1.00\n{cells},a@X.org,1,0",
    ):
        assert read(content).report.names == ({"a@x.org": name} if name else {})


def test_a_column_called_name_that_is_a_questions_names_nobody(read):
    assert read(LOG.format("Name", "Sums", "Halves")).report.names == {}


def test_the_column_can_be_named_or_left_out(read):
    log = LOG.format("Name,Called", "Ann Lee,Annie", "Ann Lee,Annie")
    assert read(log, columns={"learner_name": "Called"}).report.names == {"a@x.org": "Annie"}
    assert read(log, columns={"learner_name": ""}).report.names == {}
