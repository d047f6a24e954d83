---
requires_ansible: ">=2.16.0"
plugin_routing:
  modules:
    _begin_explain:
      private: true
    _close_gate:
      private: true
    _hold:
      private: true
    _rollout_plan:
      private: true
    _rollout_step:
      private: true
    _summary:
      private: true
    _with_variables:
      private: true
