/* Puts links, quarks and noise on QUDA's device, with the parameters of hmcd-bench. */
#pragma once

#include "job.h"

#include <blas_quda.h>
#include <clover_field.h>
#include <dirac_quda.h>

#include <memory>

/* These are the resident fields of QUDA's interface. */
extern quda::GaugeField *gaugePrecise, *gaugeSloppy;
extern quda::CloverField *cloverPrecise, *cloverSloppy;

constexpr double TOLERANCE = 1e-10, HEAVIER_KAPPA = 0.1342, LIGHTER_KAPPA = 0.1349, CSW = 1.769;

/* Beside its 64-bit fields QUDA keeps copies for a solver's iterations, and for a preconditioner
 * or a refinement. */
struct Storage {
  QudaPrecision sloppy, inner;
  QudaReconstructType sloppy_links, precise_links;
};

/* Reads the keys `bits` and `links` for the copies, and `precise_links`. In 64 bits there are no
 * copies. */
Storage storage_of(const Job &job, int fallback_reals = 12);

/* Describes links of SU(3) that come from the host, and are stored so. */
QudaGaugeParam link_settings(const Storage &storage);

/* Reads a NERSC file of hmcd-bench into the host's memory. */
void read_links(const char *path);

/* Makes those links resident, unless they still are. */
void load_links(const Storage &storage);

/* A job that changes the resident links calls this, so that the next one loads them again. */
void forget_links();

/* These load the links, and give the parameters of CG on the normal equations of hmcd's Schur
 * operator. Sources and solutions lie on the device. */
QudaInvertParam wilson_quark(const Storage &storage);
QudaInvertParam clover_quark(const Storage &storage, double kappa, double csw = CSW);
QudaInvertParam mobius_quark(const Storage &storage, int ls);
QudaInvertParam eofa_quark(const Storage &storage, int ls);

enum Sites { EVEN_SITES, ALL_SITES };

std::unique_ptr<quda::Dirac> precise_operator(QudaInvertParam quark, Sites sites);
std::unique_ptr<quda::Dirac> sloppy_operator(QudaInvertParam quark); /* on even sites */

/* Each call gives other Gaussian noise. */
quda::ColorSpinorField noise(const QudaInvertParam &quark, QudaPrecision precision, Sites sites);
std::vector<quda::ColorSpinorField> noise_list(int count, const QudaInvertParam &quark,
                                               QudaPrecision precision, Sites sites);

/* These give fields of zeros on the resident links' lattice. */
quda::GaugeField new_momentum();
quda::GaugeField new_tensor();
