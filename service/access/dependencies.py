"""What routes may ask about access."""

from typing import Annotated

from fastapi import Depends

from service.access.keyring import Keyring
from service.access.roles import Role
from service.dependencies import held
from service.visits import current_visit


async def _role() -> Role:
    role = current_visit.get().role
    assert role, "a public route has no caller's role"
    return role


KeyringDep = Annotated[Keyring, held("keyring")]
RoleDep = Annotated[Role, Depends(_role)]
