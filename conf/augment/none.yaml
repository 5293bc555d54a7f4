name: none
thesauri: []
