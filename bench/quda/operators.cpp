/* Times hops, Schur operators and the blocks of EOFA along the fifth dimension. */
#include "fields.h"

using namespace quda;

using Application = std::function<void(const Dirac &, ColorSpinorField &, ColorSpinorField &)>;

static void time_operator(const Job &job, QudaInvertParam quark, const Application &apply) {
  const auto dirac = sloppy_operator(quark);
  ColorSpinorField in = noise(quark, quark.cuda_prec_sloppy, EVEN_SITES), out = in;
  time_kernel(job, [&] { apply(*dirac, out, in); });
}

static void hop(const Dirac &dirac, ColorSpinorField &out, ColorSpinorField &in) {
  if (in.Ndim() == 5)
    dirac.Dslash4(out, in, QUDA_ODD_PARITY);
  else
    dirac.Dslash(out, in, QUDA_ODD_PARITY);
}

static void schur(const Dirac &dirac, ColorSpinorField &out, ColorSpinorField &in) {
  dirac.M(out, in);
}

static void m5(const Dirac &dirac, ColorSpinorField &out, ColorSpinorField &in) {
  static_cast<const DiracMobiusEofaPC &>(dirac).m5_eofa(out, in);
}

static void m5inv(const Dirac &dirac, ColorSpinorField &out, ColorSpinorField &in) {
  static_cast<const DiracMobiusEofaPC &>(dirac).m5inv_eofa(out, in);
}

static void wilson_hop(const Job &job) {
  time_operator(job, wilson_quark(storage_of(job)), hop);
}

static void clover_schur(const Job &job) {
  time_operator(job, clover_quark(storage_of(job), HEAVIER_KAPPA), schur);
}

template <auto quark, auto apply> static void five_dimensional(const Job &job) {
  time_operator(job, quark(storage_of(job), job.number("ls", 12)), apply);
}

const Rows OPERATOR_ROWS = {
    {"wilson_hop", wilson_hop},
    {"clover_schur", clover_schur},
    {"dwf_hop", five_dimensional<mobius_quark, hop>},
    {"mobius_schur", five_dimensional<mobius_quark, schur>},
    {"eofa_schur", five_dimensional<eofa_quark, schur>},
    {"eofa_m5", five_dimensional<eofa_quark, m5>},
    {"eofa_m5inv", five_dimensional<eofa_quark, m5inv>},
};
