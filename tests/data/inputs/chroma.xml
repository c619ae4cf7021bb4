<?xml version="1.0"?>
<!-- Two light flavours of clover quarks with one Hasenbusch ratio, as input of Chroma. -->
<Params>
  <MCControl>
    <Cfg><cfg_type>DISORDERED</cfg_type></Cfg>
    <RNG><Seed><elem>1</elem><elem>2</elem><elem>3</elem><elem>4</elem></Seed></RNG>
    <StartUpdateNum>0</StartUpdateNum>
    <NWarmUpUpdates>20</NWarmUpUpdates>
    <NProductionUpdates>1000</NProductionUpdates>
    <NUpdatesThisRun>100</NUpdatesThisRun>
    <SaveInterval>5</SaveInterval>
    <SavePrefix>configs/clover_b6p1</SavePrefix>
    <SaveVolfmt>SINGLEFILE</SaveVolfmt>
  </MCControl>
  <HMCTrj>
    <nrow>4 4 4 8</nrow>
    <Monomials>
      <elem>
        <Name>GAUGE_MONOMIAL</Name>
        <GaugeAction>
          <Name>LW_TREE_GAUGEACT</Name><beta>6.1</beta><u0>0.86</u0>
          <GaugeBC><Name>PERIODIC_GAUGEBC</Name></GaugeBC>
        </GaugeAction>
        <NamedObject><monomial_id>gauge</monomial_id></NamedObject>
      </elem>
      <elem>
        <Name>TWO_FLAVOR_EOPREC_CONSTDET_RATIO_CONV_CONV_MULTIHASEN_FERM_MONOMIAL</Name>
        <NumofHasenTerms>1</NumofHasenTerms><ShiftedMass>0 0.3</ShiftedMass>
        <Action>
          <FermionAction>
            <FermAct>CLOVER</FermAct><Mass>-0.1</Mass><clovCoeff>1.2</clovCoeff>
            <boundary>1 1 1 -1</boundary>
          </FermionAction>
          <InvertParam><invType>CG_INVERTER</invType><RsdCG>1e-10</RsdCG><MaxCG>900</MaxCG></InvertParam>
        </Action>
        <NamedObject><monomial_id>ratio</monomial_id></NamedObject>
      </elem>
      <elem>
        <Name>TWO_FLAVOR_EOPREC_LOGDET_FERM_MONOMIAL</Name>
        <FermionAction>
          <FermAct>CLOVER</FermAct><Mass>-0.1</Mass><clovCoeff>1.2</clovCoeff><TwistedM>0.3</TwistedM>
          <boundary>1 1 1 -1</boundary>
        </FermionAction>
        <InvertParam><invType>CG_INVERTER</invType><RsdCG>1e-10</RsdCG><MaxCG>900</MaxCG></InvertParam>
        <NamedObject><monomial_id>heavy</monomial_id></NamedObject>
      </elem>
    </Monomials>
    <Hamiltonian>
      <monomial_ids><elem>gauge</elem><elem>ratio</elem><elem>heavy</elem></monomial_ids>
    </Hamiltonian>
    <MDIntegrator>
      <tau0>1.0</tau0>
      <Integrator>
        <Name>LCM_STS_FORCE_GRAD</Name><n_steps>3</n_steps>
        <monomial_ids><elem>ratio</elem></monomial_ids>
        <SubIntegrator>
          <Name>LCM_STS_MIN_NORM_2</Name><n_steps>2</n_steps>
          <monomial_ids><elem>heavy</elem><elem>gauge</elem></monomial_ids>
        </SubIntegrator>
      </Integrator>
    </MDIntegrator>
  </HMCTrj>
</Params>
