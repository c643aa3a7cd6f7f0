/* In C, because this header of Cyclone's is not valid C++. */
#include <dds/ddsi/ddsi_domaingv.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <string.h>

/* Of the first interface of the domain that the type is registered in. */
void lidard_clear_netmask(struct ddsi_sertype* type) {
  struct ddsi_domaingv* domain = ddsrt_atomic_ldvoidp(&type->gv);
  memset(domain->interfaces[0].netmask.address, 0, sizeof(domain->interfaces[0].netmask.address));
}
