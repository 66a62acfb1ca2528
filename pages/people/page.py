"""The People screen: who may use the dashboard, and in which role."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.widgets import (
    N_,
    Column,
    Link,
    _,
    actor,
    desk,
    link,
    list_table,
    markdown,
    runtime,
    watch_for_new_data,
)
from pages.widgets.vocabulary import ROLES
from services.core.access.people import Person, list_people, reread_users, set_role
from services.domain.actors import Role
from services.domain.errors import PaydeskError

ABILITIES = {
    Role.VIEWER: N_("Reads and exports."),
    Role.SUPPORT: N_("Also inquires, comments, escalates, and prepares evidence."),
    Role.FINANCE: N_("Also decides about money, closes periods, and reads the audit trail."),
    Role.ADMIN: N_("Also manages people."),
}


def role_name(role: Role | None) -> str:
    return _(ROLES[role]) if role else _("No access")


def source_of(person: Person) -> str:
    if person.altered:
        return _("ALTERED outside paydesk")
    return person.changed_by or _("The configuration")


def change(name: str, role: Role | None, seen: Role | None) -> bool:
    try:
        set_role(desk(), actor(), name, role, seen=seen)
    except PaydeskError as error:
        st.session_state["people_outcome"] = st.error, markdown(error.message)
        return False
    done = _("{name} now has: {role}.", name=name.strip(), role=role_name(role))
    st.session_state["people_outcome"] = st.success, done
    return True


def show_adding() -> None:
    def add() -> None:
        if change(st.session_state["new_person"], st.session_state["new_role"], None):
            st.session_state["new_person"] = ""

    st.subheader(_("Add a person"), anchor=False)
    with st.form("add_person", border=False):
        st.text_input(_("The name that they sign in with"), key="new_person")
        st.selectbox(_("Role"), list(Role), format_func=role_name, key="new_role")
        st.form_submit_button(_("Add"), on_click=add)


def show_changing(people: list[Person]) -> None:
    st.subheader(_("Change or remove"), anchor=False)
    others = {person.name: person.role for person in people if person.name != actor().name}
    name = st.selectbox(
        _("Person"),
        list(others),
        None,
        key="changed_person",
        placeholder="",
        help=_("You cannot change your own role. Ask another admin."),
    )
    if name is None:
        return
    seen, key = others[name], f"role_of_{name}"

    def save() -> None:
        change(name, st.session_state[key], seen)

    def remove() -> None:
        change(name, None, seen)

    roles = list(Role)
    with st.form("change_person", border=False):
        st.selectbox(_("New role"), roles, roles.index(seen or roles[0]), role_name, key=key)
        with st.container(horizontal=True):
            st.form_submit_button(_("Save"), on_click=save)
            if seen:
                st.form_submit_button(_("Remove"), on_click=remove)


def show_people() -> None:
    people = watch_for_new_data(partial(list_people, desk()))
    st.caption(
        _(
            "A change holds from the person's next action, in every open tab. For each person, "
            "the later change wins: the one made here, or the one in the configuration."
        )
    )
    with st.container():
        if not runtime().demo and (problem := reread_users(desk())):
            text = _("The configuration cannot be used, so its earlier list of people holds.")
            st.error(f"{text}  \n{markdown(problem)}", icon=":material/error:")
        if outcome := st.session_state.pop("people_outcome", None):
            show: Callable[[str], object] = outcome[0]
            show(outcome[1])
    columns: list[Column[Person]] = [
        Column(_("Person"), lambda person: person.name),
        Column(_("Role"), lambda person: role_name(person.role)),
        Column(_("Set by"), source_of),
        Column(_("When"), lambda person: person.changed_at),
    ]
    list_table("people", columns, people, empty="")
    adding, changing, roles = st.columns(3, gap="medium")
    with adding:
        show_adding()
    with changing:
        show_changing(people)
    with roles:
        st.subheader(_("Roles"), anchor=False)
        st.markdown("\n".join(f"- **{role_name(r)}**: {_(may)}" for r, may in ABILITIES.items()))
        link(_("Changes in the audit trail"), Link("audit", action="role"))


if runtime().demo or desk().settings.dashboard.has_sign_in:
    show_people()
else:
    st.info(
        _(
            "Sign-in is not set up, so whoever uses this machine has every role. "
            "To work as a team, set it up as docs/access.md says."
        )
    )
