"""Chroma's monomials become the same action here, or are refused by name."""

import math

import pytest
from import_support import INPUTS, edited, imported, levels_of, refused

SAMPLE = (INPUTS / "chroma.xml").read_text()
ANTIPERIODIC = "<boundary>1 1 1 -1</boundary>"
PERIODIC_LINKS = "<GaugeBC><Name>PERIODIC_GAUGEBC</Name></GaugeBC>"


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


TWISTS = tags(
    FermionBC=tags(
        FermBC="TWISTED_FERMBC", boundary="1 -1 1 -1", phases_by_pi="0.5 1 0", phases_dir="2 1 0"
    )
)


def gauge(name="WILSON", links=PERIODIC_LINKS, **values):
    action = tags(Name=f"{name}_GAUGEACT", **values) + links
    return tags(Name="GAUGE_MONOMIAL", GaugeAction=action)


def fermion(name, links=ANTIPERIODIC, **values):
    return tags(FermionAction=tags(FermAct=name, **values) + links)


def clover(mass=-0.1, name="CLOVER", **values):
    return fermion(name, **{"Mass": mass, "clovCoeff": 1.2, **values})


def wall(mass, name="NEF"):
    return fermion(
        name, Mass=mass, N5=8, OverMass=1.8, **{"b5": 1.5, "c5": 0.5} if "NEF" in name else {}
    )


def state(name="STOUT_FERM_STATE", **values):
    return tags(FermState=tags(Name=name, rho=0.125, n_smear=2, **values) + ANTIPERIODIC)


def aniso(xi_0=1, nu=1, anisoP="true"):
    return tags(anisoP=anisoP, t_dir=3, xi_0=xi_0, nu=nu)


def pair(action, form="EOPREC_CONSTDET", ending=""):
    return tags(Name=f"TWO_FLAVOR_{form}_FERM_MONOMIAL{ending}") + action


def whole(action):
    return pair(action, "EOPREC_LOGDET")


def ratio(light, heavy, form="EOPREC_CONSTDET", ending=""):
    return pair(tags(Action=light, PrecAction=heavy), f"{form}_RATIO_CONV_CONV", ending)


def logdet(action, flavours, form="EVEN_EVEN"):
    return tags(Name=f"N_FLAVOR_LOGDET_{form}_FERM_MONOMIAL", num_flavors=flavours) + action


def rational(action, numerator=-1, denominator=4, fields=1, ending="", listed=None):
    remez = tags(ratApproxType="REMEZ", numPower=numerator, denPower=denominator, degree=9)
    action += tags(ActionApprox=tags(RationalApprox=listed or remez), ForceApprox=remez)
    name = f"ONE_FLAVOR_EOPREC_CONSTDET_FERM_RAT_MONOMIAL{ending}"
    return tags(Name=name, num_pf=fields, Action=action)


def ids(*numbers):
    return "".join(tags(elem=f"m{number}") for number in numbers)


def level(name, steps, *numbers, **values):
    return tags(Name=f"LCM_{name}", n_steps=steps, monomial_ids=ids(*numbers), **values)


def chroma(*monomials, listed=None, integrator=None, **md):
    """Gives the sample other monomials, named m0, m1, ..., and by default lists them all."""
    numbers = range(len(monomials))
    named = (m + tags(NamedObject=tags(monomial_id=f"m{i}")) for i, m in enumerate(monomials))
    integrator = integrator or level("STS_LEAPFROG", 10, *numbers)
    hmc = tags(
        nrow="4 4 4 8",
        Monomials="".join(tags(elem=monomial) for monomial in named),
        Hamiltonian=tags(monomial_ids=ids(*listed or numbers)),
        MDIntegrator=tags(tau0=2, Integrator=integrator, **md),
    )
    return SAMPLE.partition("<HMCTrj>")[0] + tags(HMCTrj=hmc) + "</Params>"


def quarks_of(*monomials):
    return imported(chroma(*monomials, gauge(beta=5.5)))["quarks"]


def clover_quark(name="light", flavours=2, mass=-0.1, **keys):
    return {"name": name, "flavours": flavours, "kind": "clover", "mass": mass, "csw": 1.2, **keys}


def test_the_sample():
    ensemble = imported(SAMPLE)
    assert "--until 1020" in ensemble.pop("notes")
    assert levels_of(ensemble) == [
        ("force_gradient", 3, ["light.0"]),
        ("omf2", 2, ["light.logdet", "light.1", "gauge"]),
    ]
    assert ensemble.pop("trajectory")["length"] == pytest.approx(math.sqrt(0.5), rel=1e-15)
    assert ensemble == {
        "name": "clover_b6p1",
        "lattice": [4, 4, 4, 8],
        "gauge": {"action": "tadpole", "beta": 6.1, "u0": 0.86},
        "quarks": [clover_quark(hasenbusch=[0.3])],
        "start": "hot",
        "warmup": 20,
        "save": {"every": 5, "format": "ildg"},
    }


PLAQUETTES = "".join(tags(elem=" ".join("05"[mu != nu] for nu in range(4))) for mu in range(4))


@pytest.mark.parametrize(
    "monomials, section",
    [
        ([gauge("RBC", beta=2.13, c1=-0.331)], {"action": "iwasaki", "beta": 2.13}),
        ([gauge("RG", beta=10, c1=-0.1)], {"beta": 2, "c1": -0.5}),
        ([gauge(beta=2), gauge(beta=3.5)], {"action": "wilson", "beta": 5.5}),
        (
            [gauge("PLAQ", coeffs=PLAQUETTES), gauge("RECT", coeff=-0.25)],
            {"action": "symanzik", "beta": 3},
        ),
        ([gauge("LW_TREE", beta=5, u0=0.5), gauge(beta=7)], {"beta": 4, "c1": -0.25}),
        ([gauge(beta=6, AnisoParam=aniso(3, anisoP="false"))], {"action": "wilson", "beta": 6}),
    ],
)
def test_gauge_monomials_add_up(monomials, section):
    assert imported(chroma(*monomials))["gauge"] == section


LIGHT, HEAVY, STRANGE = clover(), clover(0.1), clover(0.05)
SYMMETRIC = clover(name="SEOPREC_CLOVER")
MULTIHASEN = "SEOPREC_CONSTDET_RATIO_CONV_CONV_MULTIHASEN"
SHIFTED = [
    pair(tags(Action=SYMMETRIC, ShiftedMass="0 0.01 0.1", NumofHasenTerms=2), MULTIHASEN),
    pair(SYMMETRIC + tags(ShiftedMass=0.1), "SEOPREC_CONSTDET_MULTIHASEN_CANCEL"),
    logdet(SYMMETRIC, 2, "DIAG"),
]


@pytest.mark.parametrize(
    "monomials, quarks",
    [
        ([pair(LIGHT), logdet(LIGHT, 2)], [clover_quark()]),
        ([pair(clover(name="UNPRECONDITIONED_CLOVER"), "UNPREC")], [clover_quark()]),
        ([pair(SYMMETRIC, "SEOPREC_CONSTDET"), logdet(SYMMETRIC, 2, "DIAG")], [clover_quark()]),
        ([whole(LIGHT), rational(LIGHT), logdet(LIGHT, 1)], [clover_quark(flavours=3)]),
        ([rational(LIGHT, -1, 6, fields=3), logdet(LIGHT, 2)], [clover_quark()]),
        (SHIFTED, [clover_quark(hasenbusch=[0.1521, 1.521])]),
        (
            [ratio(LIGHT, HEAVY), pair(HEAVY), logdet(LIGHT, 2)],
            [clover_quark(hasenbusch=[0.3902])],
        ),
        (
            [
                rational(STRANGE, -1, 4, fields=3),
                ratio(LIGHT, STRANGE),
                logdet(STRANGE, 1),
                logdet(LIGHT, 2),
            ],
            [clover_quark(hasenbusch=[0.2944]), clover_quark("strange", 1, 0.05)],
        ),
        (
            [pair(clover(0)), logdet(fermion("CLOVER", Kappa=0.125, clovCoeff="12e-1"), 2)],
            [clover_quark(mass=0)],
        ),
        (
            [whole(clover(links=state(orthog_dir=-1)))],
            [clover_quark(stout={"steps": 2, "rho": 0.125})],
        ),
        ([whole(clover(clovCoeffR=2, clovCoeffT=3, u0=0.8))], [clover_quark()]),
        (
            [whole(clover(clovCoeffR=1.5, clovCoeffT=1.5, AnisoParam=aniso()))],
            [clover_quark(csw=1.5)],
        ),
    ],
)
def test_determinants_telescope(monomials, quarks):
    assert quarks_of(*monomials) == quarks


@pytest.mark.parametrize(
    "links, half_turns",
    [
        (tags(boundary="1 1 1 1"), [0, 0, 0, 1]),
        (tags(FermState=tags(Name="PERIODIC_FERM_STATE")), [0, 0, 0, 1]),
        (tags(FermionBC=tags(FermBC="PERIODIC_FERMBC")), [0, 0, 0, 1]),
        (tags(boundary="-1 1 1 -1"), [1, 0, 0, 0]),
        (TWISTS, [0, 2, 0.5, 0]),
    ],
)
def test_boundaries_become_phases(links, half_turns):
    theta = [math.pi * angle for angle in half_turns]
    assert quarks_of(whole(clover(links=links))) == [clover_quark(theta=theta)]


def test_wilson_quarks_need_no_logdet():
    (quark,) = quarks_of(pair(fermion("WILSON", Kappa=0.156)))
    assert (quark["kappa"], quark["csw"], quark["flavours"]) == (0.156, 0, 2)


@pytest.mark.parametrize("name, b, c", [("NEF", 1.5, 0.5), ("DWF", 1, 0)])
def test_domain_walls_end_at_pauli_villars(name, b, c):
    light, strange, regulator = (wall(mass, name) for mass in (0.01, 0.04, 1))
    shape = {"kind": "mobius", "ls": 8, "m5": 1.8, "b": b, "c": c}
    assert quarks_of(
        ratio(light, strange, ending="5D"),
        ratio(strange, regulator, ending="5D"),
        rational(strange, ending="5D"),
        rational(regulator, numerator=1, ending="5D"),
    ) == [
        {"name": "light", "flavours": 2, "mass": 0.01, "hasenbusch": [0.04], **shape},
        {"name": "strange", "flavours": 1, "mass": 0.04, **shape},
    ]


def coefficients(power):
    """Lists partial fractions for x^power, by the trapezoidal rule on its Stieltjes integral."""
    root = abs(power)
    poles = [math.exp(i) for i in range(-60, 61)]
    weight = math.sin(math.pi * root) / math.pi
    if power < 0:
        norm, residues = 0, [weight * pole ** (1 - root) for pole in poles]
    else:
        poles = poles[3:-3]
        norm = sum(weight * pole**root for pole in poles)
        residues = [-weight * pole ** (1 + root) for pole in poles]
    return tags(norm=norm, res=" ".join(map(str, residues)), pole=" ".join(map(str, poles)))


def test_listed_coefficients_give_their_own_power():
    def listed(inverse):
        return tags(
            ratApproxType="READ_COEFFS",
            Param=tags(powerNum=-1, powerDen=8),
            PFECoeffs=coefficients(-0.25),
            IPFECoeffs=inverse,
        )

    monomials = rational(LIGHT, listed=listed(coefficients(0.25))), logdet(LIGHT, 1)
    assert quarks_of(*monomials) == [clover_quark(flavours=1)]
    refused(chroma(rational(LIGHT, listed=listed(coefficients(-0.25)))), "not the inverse")
    refused(chroma(rational(LIGHT, listed=listed(tags(norm=1, res=1, pole=1)))), "no power")


SCHROEDINGER = "<GaugeBC><Name>SCHROEDINGER_NONPERT_GAUGEBC</Name></GaugeBC>"
OTHER_CSW = clover(clovCoeff=1.21)


@pytest.mark.parametrize(
    "monomials, cause",
    [
        ([pair(LIGHT)], "clover term on the eliminated sites .* power 0, but needs 2"),
        ([whole(LIGHT), logdet(LIGHT, 2)], "power 4 from m0, m1, but needs 2"),
        ([pair(LIGHT), logdet(OTHER_CSW, 2)], r"csw 1.2\) has the power 0"),
        ([ratio(LIGHT, HEAVY), logdet(LIGHT, 2)], "mass 0.1, .* power -2 from m0"),
        ([ratio(LIGHT, HEAVY), whole(HEAVY)], "mass -0.1, .* power 0, but needs 2"),
        ([ratio(LIGHT, HEAVY), pair(clover(0.1000001)), logdet(LIGHT, 2)], "power -2"),
        ([whole(clover(TwistedM=0.01))], "twisted mass 0.01 .* power 2 from m0, but needs 0"),
        (SHIFTED[::2], "twisted mass 0.1 .* power -2"),
        (
            [
                *SHIFTED[::2],
                pair(clover(name="SEOPREC_CLOVER", TwistedM=0.1), "SEOPREC_CONSTDET"),
            ],
            "shifted symmetric Schur operator at twisted mass 0.1",
        ),
        ([pair(SYMMETRIC, "SEOPREC_CONSTDET"), logdet(LIGHT, 2)], "Schur operator's sites"),
        ([pair(SYMMETRIC, "SEOPREC_LOGDET")], "Schur operator's sites .* power -2"),
        ([rational(LIGHT, -1, 8), logdet(LIGHT, 1)], "power 1/2 from m0"),
        ([pair(wall(0.01), ending="5D")], "needs -2, as the Pauli-Villars"),
        ([ratio(wall(0.01), wall(1, "DWF"), ending="5D")], "Pauli-Villars"),
        ([pair(wall(0.01))], "NEF does not fit"),
        ([pair(SYMMETRIC)], "SEOPREC_CLOVER does not fit"),
        ([ratio(LIGHT, clover(links=state()))], "Chroma uses for both"),
        ([pair(LIGHT, "EOPREC_CONSTDET_POLYNOMIAL")], "monomial TWO_FLAVOR_EOPREC_CONSTDET_POLY"),
        ([whole(clover(name="SLRC"))], "fermion action SLRC"),
        ([whole(clover(links=state("SLIC_FERM_STATE")))], "state SLIC_FERM_STATE"),
        ([whole(clover(links=state(orthog_dir=3)))], "<orthog_dir>.* four directions"),
        (
            [whole(clover(links=state(version=2, smear_in_this_dirP="true true true false")))],
            "<smear_in_this_dirP>.* four directions",
        ),
        ([whole(clover(links=state(smear_in_this_dirP="true")))], "does not know this tag"),
        ([whole(clover(AnisoParam=aniso(nu=0.9)))], "<nu>.* anisotropy"),
        ([whole(clover(clovCoeffR=1, clovCoeffT=2, AnisoParam=aniso()))], "<clovCoeffT>"),
        ([whole(clover(Kappa=0.12))], "either <Mass> or <Kappa>"),
        ([whole(clover(links=tags(boundary="1 1 1 0")))], "signs 1 and -1"),
        ([whole(clover(links=edited(state(), ANTIPERIODIC, TWISTS)))], "at every stout step"),
        ([whole(clover(links=edited(TWISTS, "TWISTED", "SCHROEDINGER")))], "SCHROEDINGER_FERMBC"),
        ([whole(clover(links=tags(boundary="1 " * 1001)))], "1001 values"),
        ([whole(clover(MaxNorm=3))], "<MaxNorm>: hmcd does not know"),
        ([whole(clover(mass="0,1"))], '"0,1" is not a number'),
        ([whole(clover(mass="1e999999999"))], "not a number of ordinary size"),
        ([whole(clover(mass="0<unit>MeV</unit>"))], "<unit>: hmcd does not know"),
        ([whole(LIGHT + LIGHT)], "occurs twice"),
        ([gauge("LW_1LOOP", beta=8, u0=0.9)], "gauge action LW_1LOOP"),
        ([gauge(beta=6, links=SCHROEDINGER)], "boundary SCHROEDINGER_NONPERT"),
        ([gauge(beta=6, links=tags(GaugeState=tags(Name="STOUT_GAUGE_STATE")))], "STOUT_GAUGE"),
        ([gauge(beta=6, AnisoParam=aniso(3.5))], "<xi_0>.* anisotropy"),
        ([gauge("PLAQ", coeffs=PLAQUETTES.replace("5", "4", 1))], "anisotropy"),
        ([gauge("RECT", coeff=1, no_temporal_2link="true")], "long in time"),
        ([gauge("RECT", coeff=-1)], "no positive beta"),
    ],
)
def test_another_theory_is_refused(monomials, cause):
    refused(chroma(*monomials), cause)


def test_only_the_hamiltonian_makes_the_action():
    monomials = gauge(beta=6), whole(LIGHT), whole(clover(name="SLRC")), gauge(beta=1)
    inner = level("4MN5FV", 2, 0)
    middle = level("STS_MIN_NORM_2", 3, 3, SubIntegrator=inner)
    text = chroma(
        *monomials,
        listed=[0, 1],
        integrator=level("TST_LEAPFROG", 7, 2, SubIntegrator=middle),
        copyList=tags(elem=tags(copyFrom="m1", copyTo="m2")),
    )
    ensemble = imported(text)
    assert (ensemble["gauge"]["beta"], ensemble["quarks"]) == (6, [clover_quark()])
    assert levels_of(ensemble) == [("leapfrog", 7, ["light"]), ("omf4", 12, ["gauge"])]
    assert "omits m2, m3" in ensemble["notes"] and "for LCM_TST_LEAPFROG" in ensemble["notes"]
    refused(chroma(*monomials, listed=[0, 0]), "lists m0 twice")
    refused(chroma(*monomials, listed=[0, 9]), "lists m9 but no monomial")
    refused(edited(text, ">m3<", ">m0<"), "two monomials are named m0")


def test_a_largest_step_becomes_a_number_of_steps():
    inner = level("STS_MIN_NORM_2_DTAU", 1, 1, delta_tau_max=0.03)
    outer = level("STS_MIN_NORM_2_DTAU", 1, 0, delta_tau_max=0.2, SubIntegrator=inner)
    ensemble = imported(chroma(whole(LIGHT), gauge(beta=6), integrator=outer))
    assert levels_of(ensemble) == [("omf2", 10, ["light"]), ("omf2", 4, ["gauge"])]


@pytest.mark.parametrize("done, warmup", [(15, 5), (300, None)])
def test_a_restart_file_continues_its_chain(done, warmup):
    start = "SZINQIO</cfg_type><cfg_file>b6p1_cfg.lime</cfg_file>"
    text = edited(SAMPLE, "DISORDERED</cfg_type>", start, "Num>0<", f"Num>{done}<")
    ensemble = imported(text)
    assert ensemble["start"] == {"file": "b6p1_cfg.lime", "trajectory": done}
    assert ensemble.get("warmup") == warmup and "--until 1020" in ensemble["notes"]
    refused(edited(text, "SZINQIO", "KYU"), "start KYU")


def test_parity_breaking_wilson_quarks_are_twisted():
    light, heavy = (fermion("PARWILSON", Mass=-0.5, H=mu) for mu in (-0.01, 0.2))
    (quark,) = quarks_of(ratio(light, heavy), pair(heavy))
    assert (quark["mass"], quark["csw"], quark["mu"], quark["hasenbusch"]) == (
        -0.5,
        0,
        0.01,
        [0.38],
    )
