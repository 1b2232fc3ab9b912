"""Making a key for all courses, and revoking a key with those that it made."""

from playwright.sync_api import expect

from tests.dashboard.test_admin import follow, press
from tests.support.requests import ok


def test_an_admin_makes_a_key_in_a_session_and_is_revoked_with_it(page, api, sign_in):
    def listed():
        return {key["name"]: key for key in ok(api.client.get("/admin/keys"))["keys"]}

    ok(api.client.put("/courses/other"), 201)
    asked = {"role": "admin", "name": "<b>Head</b>", "all_courses": True}
    sign_in(ok(api.client.post("/admin/keys", json=asked), 201)["key"], "Manage")
    follow(page, "Keys")
    page.get_by_role("combobox", name="For").select_option("send")
    for name, everywhere in (("Here", False), ("Everywhere", True)):
        page.get_by_label("Whose it is").fill(name)
        page.get_by_label("For all courses").set_checked(everywhere)
        press(page, "Make the key")
        expect(page.get_by_role("row", name=f"Revoke: {name}")).to_contain_text("<b>Head</b>")
    assert [key["courses"] for key in listed().values()] == [None, ["default"], None]

    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Revoke: Here")
    expect(page.get_by_text("Revoked Here.")).to_be_visible()
    assert [name for name, key in listed().items() if key["revoked_at"]] == ["Here"]
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        press(page, "Revoke with the 1 key that it made")
    assert all(key["revoked_at"] for key in listed().values())
