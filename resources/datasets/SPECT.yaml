description: >-
  Single-photon emission computed tomography of the heart, reduced to 22 yes-or-no findings whose regions the source does
  not name. The task is to tell normal from abnormal perfusion.
credit: Cios, Kurgan and Goodenday (2001)
source: {openml: 336}
target: OVERALL_DIAGNOSIS
rows: 267
categorical: [F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19, F20, F21, F22]
columns:
  F1: myocardial perfusion finding in image region 1
  F2: myocardial perfusion finding in image region 2
  F3: myocardial perfusion finding in image region 3
  F4: myocardial perfusion finding in image region 4
  F5: myocardial perfusion finding in image region 5
  F6: myocardial perfusion finding in image region 6
  F7: myocardial perfusion finding in image region 7
  F8: myocardial perfusion finding in image region 8
  F9: myocardial perfusion finding in image region 9
  F10: myocardial perfusion finding in image region 10
  F11: myocardial perfusion finding in image region 11
  F12: myocardial perfusion finding in image region 12
  F13: myocardial perfusion finding in image region 13
  F14: myocardial perfusion finding in image region 14
  F15: myocardial perfusion finding in image region 15
  F16: myocardial perfusion finding in image region 16
  F17: myocardial perfusion finding in image region 17
  F18: myocardial perfusion finding in image region 18
  F19: myocardial perfusion finding in image region 19
  F20: myocardial perfusion finding in image region 20
  F21: myocardial perfusion finding in image region 21
  F22: myocardial perfusion finding in image region 22
