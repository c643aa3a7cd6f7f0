#include "daemon/drivers/connector.hpp"

namespace lidard {

std::string why_unheard(const std::string& ports) {
  return "a unit that a running lidard or another host has taken does not announce itself; "
         "otherwise check the cable, the power, and that the firewall lets in UDP broadcasts to "
         "ports " +
         ports;
}

}  // namespace lidard
